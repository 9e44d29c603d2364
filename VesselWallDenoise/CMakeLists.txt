ship_scripted_files(VesselWallDenoise "*")

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT VesselWallDenoise.py)
endif()

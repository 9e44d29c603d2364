cmake_minimum_required(VERSION 3.20.6...3.28 FATAL_ERROR)

project(VesselWallDenoise)

# example.org is a placeholder. The index reads these as text, so they cannot share a variable.
set(EXTENSION_HOMEPAGE "https://example.org/SlicerVesselWallDenoise")
set(EXTENSION_ICONURL "https://example.org/SlicerVesselWallDenoise/Resources/icon.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerVesselWallDenoise/Resources/denoise.png https://example.org/SlicerVesselWallDenoise/Resources/measure.png")
set(EXTENSION_CONTRIBUTORS "The VesselWallDenoise developers")
set(EXTENSION_DESCRIPTION "Denoise vessel-wall MRI in seconds on a CPU, and measure SNR, stenosis, plaque, enhancement and radiomics. For research only.")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Ships every file that matches, so that no list can fall behind the tree. Paths must stay below the
# calling folder: Slicer builds "../x.py" without complaint, and then leaves it out of the package.
function(ship_scripted_files name pattern)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${pattern}")
  list(FILTER resources EXCLUDE REGEX "(^|/)(__pycache__/|\\.|CMakeLists\\.txt$)")
  set(scripts ${resources})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${resources})
endfunction()

ship_scripted_files(VesselWallDenoiseLib "VesselWallDenoiseLib/*")
add_subdirectory(VesselWallDenoise)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})

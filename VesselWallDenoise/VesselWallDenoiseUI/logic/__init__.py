"""Every workflow of the module. The panel and scripts both call these, and nothing here touches a widget."""

from ..scene.Workspace import Workspace
from . import arteries, checks, contrast, denoising, export, measuring, quality, radiomics, references
from .Display import display


class VesselWallDenoiseLogic:
    """Denoise, register, measure and export in Slicer's scene. `help(logic.denoise)` describes a method.

    It holds no state: all is kept in the scene, where the panel shows it and Slicer saves it. Points are
    world RAS in mm. A long step gives a Job at once, whose `wait()` gives the value. An expected
    failure raises VesselWallDenoiseError, with a message for the user.

    Example:
        >>> from VesselWallDenoise import VesselWallDenoiseLogic
        >>> logic = VesselWallDenoiseLogic()
        >>> result = logic.denoise(slicer.util.getNode("my scan")).wait()
        >>> logic.show(result)
    """

    workspace = staticmethod(Workspace.of)

    loadSample = staticmethod(references.loadSample)
    setReference = staticmethod(references.setReference)
    register = staticmethod(references.register)

    denoise = staticmethod(denoising.denoise)
    setStrength = staticmethod(denoising.setStrength)
    previewStrength = staticmethod(denoising.previewStrength)
    deleteResult = staticmethod(denoising.deleteResult)

    checkScan = staticmethod(checks.checkScan)
    checkFinding = staticmethod(checks.checkFinding)
    clearFinding = staticmethod(checks.clearFinding)

    show = display.show
    setPlanes = display.setPlanes
    showReference = display.showReference
    showRemovedNoise = staticmethod(quality.showRemovedNoise)
    hideRemovedNoise = staticmethod(quality.hideRemovedNoise)
    showNoiseMaps = staticmethod(quality.showNoiseMaps)
    hideNoiseMaps = staticmethod(quality.hideNoiseMaps)

    findWall = staticmethod(measuring.findWall)
    addRoi = staticmethod(measuring.addRoi)
    newRoi = staticmethod(measuring.newRoi)
    deleteRoi = staticmethod(measuring.deleteRoi)
    setSegmentation = staticmethod(measuring.setSegmentation)
    nameSegment = staticmethod(measuring.nameSegment)
    measure = staticmethod(measuring.measure)

    followArtery = staticmethod(arteries.followArtery)
    centreArtery = staticmethod(arteries.centreArtery)
    measureArtery = staticmethod(arteries.measureArtery)
    showArtery = staticmethod(arteries.showArtery)
    hideArtery = staticmethod(arteries.hideArtery)
    correctContour = staticmethod(arteries.correctContour)
    resetContours = staticmethod(arteries.resetContours)
    leaveOut = staticmethod(arteries.leaveOut)
    setReferenceSection = staticmethod(arteries.setReferenceSection)
    setSameContours = staticmethod(arteries.setSameContours)
    deleteArtery = staticmethod(arteries.deleteArtery)

    setPostContrast = staticmethod(contrast.setPostContrast)
    prepareContrast = staticmethod(contrast.prepareContrast)
    showContrast = staticmethod(contrast.showContrast)
    hideContrast = staticmethod(contrast.hideContrast)
    newStalk = staticmethod(contrast.newStalk)
    newNormalisingRoi = staticmethod(contrast.newNormalisingRoi)

    proposeSquares = staticmethod(radiomics.proposeSquares)
    addSquare = staticmethod(radiomics.addSquare)
    tileRegion = staticmethod(radiomics.tileRegion)
    clearSquares = staticmethod(radiomics.clearSquares)
    concordance = staticmethod(radiomics.concordance)
    features = staticmethod(radiomics.features)
    brisque = staticmethod(quality.brisque)

    exportDicom = staticmethod(export.exportDicom)
    exportCsv = staticmethod(export.exportCsv)
    exportArteryReport = staticmethod(arteries.exportArteryReport)

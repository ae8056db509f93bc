"""Objects as other programs exchange them: ImageJ's ROIs, COCO and QuPath's GeoJSON."""

"""Screen two-part clinical records for parts that belong to different patients."""

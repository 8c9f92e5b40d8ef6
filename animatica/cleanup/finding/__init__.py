"""The detectors. Each gives findings: a defect, and the steps that might mend it."""

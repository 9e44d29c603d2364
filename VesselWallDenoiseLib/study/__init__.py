"""The paper's study on a cohort: measures, statistics, blinded scores and the report."""

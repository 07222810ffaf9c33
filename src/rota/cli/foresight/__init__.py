"""Looking ahead and explaining: plans, rehearsals, forecasts and `why`."""

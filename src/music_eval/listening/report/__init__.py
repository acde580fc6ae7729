"""An analysis as tables and plots. These modules read only what report.json holds."""

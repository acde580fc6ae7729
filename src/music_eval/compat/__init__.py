"""What exists for manifests, command lines, reports and plugins made for TIMMY 0.8."""

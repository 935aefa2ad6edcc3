"""The parts of `PMTForecaster`."""

"""The simulated GPUs, and the back end that they share."""

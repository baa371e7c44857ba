from tests.tracker.conftest import any_tracker, tracker

__all__ = ["any_tracker", "tracker"]

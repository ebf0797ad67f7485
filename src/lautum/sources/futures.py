"""Waiting for a task on a Dask cluster, with one clear error for each way that it can fail."""

import time
from concurrent.futures import CancelledError
from typing import Any

from lautum.support.errors import InputError

WORKER_SECONDS = 20.0  # to wait while a scheduler has no worker


def result_of(client: Any, future: Any) -> Any:
    """Return the result of a future of this `distributed.Client`."""
    from distributed import KilledWorker

    staffed = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if future.done() and future.status == "error":
                raise
        except KilledWorker as error:
            raise InputError(
                "Several workers died on the same part of the source. Give them more memory, "
                "or cut the source into smaller files."
            ) from error
        except CancelledError as error:
            raise scheduler_lost() from error
        if workers_of(client):
            staffed = time.monotonic()
        if time.monotonic() - staffed > WORKER_SECONDS:
            raise InputError(
                f"The scheduler has had no worker for {WORKER_SECONDS:g} seconds. Start one "
                "with: dask worker ADDRESS"
            )


def workers_of(client: Any) -> set[str]:
    """Return the addresses of the scheduler's workers."""
    try:
        return set(client.nthreads())
    except (OSError, AttributeError) as error:
        raise scheduler_lost() from error


def scheduler_lost() -> InputError:
    """Return the error for a scheduler that has gone."""
    return InputError("The scheduler stopped answering. Start it again, and run this again.")

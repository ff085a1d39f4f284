"""Opens and surveys recordings side by side."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

_THREADS = 2  # Reading, decoding and fitting each use one core, so they run beside the networks.


@contextlib.contextmanager
def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[list[tuple[Item, Future[Result]]]]:
    """Starts `work` on every item, and yields the items in order with their futures.

    What has not begun is dropped when the block ends, so an error or Ctrl-C does not wait for a whole corpus.
    """
    pool = ThreadPoolExecutor(_THREADS)
    try:
        yield [(item, pool.submit(work, item)) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)

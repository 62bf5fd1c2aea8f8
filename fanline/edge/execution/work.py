"""The work that a request causes, so that its rate limit can charge for it.

It is counted, not timed, so that a request has the same price on a busy machine. Each weight is
about the microseconds of CPU that one of its kind takes.
"""

from dataclasses import dataclass

# Checking a document that the process has not seen.
CHARACTER = 0.2
PARSED_TOKEN = 5
VALIDATED_TOKEN = 25
SELECTION = 10
MERGING_STEP = 3
MISTAKE = 1000
# Running it.
VARIABLE_VALUE = 1
LOOKUP = 200
LOADED_RECORD = 10
REPLAYED_EVENT = 50
INTROSPECTED_FIELD = 10
RESPONSE_VALUE = 1
RESPONSE_BYTE = 0.002

# One request covers this much: about twice the work of a page of the web client.
_INCLUDED = 3000
# So the default allowance of an account buys under half a percent of a process's time.
_PER_REQUEST = 200


@dataclass(slots=True)
class Work:
    done: float = 0
    charged: int = 0

    def take_extra_requests(self) -> int:
        """What it costs beyond one request, less what earlier calls have returned."""
        if self.done <= _INCLUDED:
            return 0
        before, self.charged = self.charged, int((self.done - _INCLUDED) // _PER_REQUEST)
        return self.charged - before

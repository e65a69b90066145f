"""A model's context window, and the limits that follow from its size."""

from dataclasses import dataclass

from yaoyao.core.limits import limits

ASSUMED_TOKENS = 32_000
BYTES_PER_TOKEN = 3
"""A cautious guess that serves both Chinese, at about 3 bytes of UTF-8 a token, and English, at about 4."""


@dataclass(frozen=True)
class Window:
    tokens: int = ASSUMED_TOKENS
    longest_reply: int = 0
    """The profile's limit on a reply, if it sets one. Some endpoints refuse a request that leaves no room for it."""

    @property
    def is_large(self) -> bool:
        """Whether the model gets every tool and instruction.

        A small model is slowed and misled by each tool and sentence that it does not need.
        """
        return self.tokens > 32_768

    @property
    def output_tokens(self) -> int:
        """The number of tokens reserved for the reply."""
        return max(min(self.tokens // 4, 32_000), min(self.longest_reply, self.tokens // 2))

    @property
    def input_tokens(self) -> int:
        return self.tokens - self.output_tokens

    @property
    def history_bytes(self) -> int:
        """The size limit for the chat's earlier messages."""
        return min(self.tokens // 3 * BYTES_PER_TOKEN, limits.max_window_chars)

    @property
    def summary_bytes(self) -> int:
        return min(self.tokens // 16 * BYTES_PER_TOKEN, 16_000)

    @property
    def memory_bytes(self) -> int:
        """The size limit for the memories in a prompt."""
        return min(self.tokens // 8, 3200)

    @property
    def skill_bytes(self) -> int:
        """The size limit for the skills' names and descriptions in a prompt."""
        return min(self.tokens // 8, 3600)

    @property
    def read_bytes(self) -> int:
        """The size limit for one tool result."""
        return min(self.tokens // 4, 60_000, limits.max_read_chars) * BYTES_PER_TOKEN

    @property
    def command_output_bytes(self) -> int:
        return min(max(self.read_bytes // 4, 3000), 30_000)

    @property
    def excerpt_chars(self) -> int:
        """The size limit for the files that a prompt includes without being asked."""
        return min(self.tokens // 5, 60_000) if self.is_large else min(self.tokens * 3 // 4, 6000)

    @property
    def model_calls(self) -> int:
        """The maximum number of model calls in one turn."""
        return min(max(self.tokens // 80, 50), limits.max_model_calls_per_turn)

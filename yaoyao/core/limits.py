"""Every limit of the product. `max_running_turns` is set by YAOYAO_MAX_RUNNING_TURNS, and so on."""

import os
from dataclasses import dataclass, fields
from typing import Self

from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext_lazy as _

from yaoyao.core.errors import Refusal

MB = 1024 * 1024


class LimitExceeded(Refusal):
    code = "limit_exceeded"
    message = _("{what}: the limit is {limit:,} ({setting}).")


@dataclass
class Limits:
    min_team_agents: int = 2
    max_team_agents: int = 8
    max_teams_per_lead: int = 20
    max_workspace_agents: int = 100

    max_running_turns: int = 4
    max_spare_turns: int = 2
    max_hops: int = 3
    max_turns_per_message: int = 12
    max_model_calls_per_turn: int = 1_000
    max_workspace_calls_per_turn: int = 128
    max_repeated_calls: int = 5
    max_repeated_bytes: int = 2_000
    max_malformed_replies: int = 4
    max_model_retries: int = 3
    max_rate_limit_waits: int = 20
    max_lost_leases: int = 5

    max_assignments: int = 32
    max_attempts: int = 3
    max_idle_wakes: int = 8
    max_criteria: int = 12
    max_review_returns: int = 2
    max_review_calls: int = 20
    max_inspection_tries: int = 3
    max_job_attempts: int = 8
    max_goal_tokens: int = 2_000_000

    max_reworks: int = 2
    max_agents_per_role: int = 3
    max_runtime_retries: int = 7
    max_run_events: int = 100_000
    max_run_requests: int = 500
    runtime_call_seconds: int = 15
    runtime_silence_seconds: int = 30
    runtime_stop_seconds: int = 120
    archive_seconds: int = 300
    heartbeat_seconds: int = 10

    first_token_seconds: int = 600
    chunk_seconds: int = 180
    turn_seconds: int = 7200
    lease_seconds: int = 30
    promotion_seconds: int = 60
    shutdown_seconds: int = 5

    max_message_chars: int = 32_000
    max_window_chars: int = 180_000
    max_read_chars: int = 180_000
    max_requirements_bytes: int = MB
    max_patterns: int = 100
    max_body_bytes: int = MB
    max_json_depth: int = 64
    max_upload_bytes: int = 50 * MB
    max_artifact_bytes: int = 100 * MB
    max_unpacked_bytes: int = 200 * MB
    max_topic_files: int = 5_000

    query_seconds: int = 10
    max_query_rows: int = 100_000
    max_slides: int = 300
    max_traced_chars: int = 5_000_000
    max_claims: int = 10_000
    max_traced_sources: int = 500
    max_cited_pages: int = 40
    fetch_seconds: int = 30
    max_fetch_bytes: int = 10 * MB
    command_seconds: int = 300
    max_process_memory_bytes: int = 2048 * MB
    max_command_processes: int = 256
    max_command_output_bytes: int = 10 * MB
    max_command_disk_bytes: int = 512 * MB
    max_command_files: int = 500
    max_packages_bytes: int = 4096 * MB

    connect_seconds: int = 120
    approval_wait_seconds: int = 50
    tool_call_seconds: int = 240
    max_program_output_bytes: int = 20 * MB
    max_reply_chars: int = 200_000
    max_server_tools: int = 128

    max_requests_per_minute: int = 1_200
    max_login_tries: int = 10
    invitation_days: int = 7
    event_days: int = 30
    max_searched_chars: int = 200_000

    max_instructions_chars: int = 8_000
    max_standards: int = 20
    max_standard_chars: int = 2_000
    max_memories: int = 5_000
    max_memory_chars: int = 500
    max_library_files: int = 20_000
    max_library_chars: int = 2_000_000
    max_skills: int = 200
    max_skill_files: int = 500
    max_skill_bytes: int = 20 * MB

    max_routines: int = 200
    max_triggers_per_hour: int = 60
    max_bad_runs: int = 3
    notification_seconds: int = 20
    send_seconds: int = 10
    max_send_attempts: int = 8
    max_channels: int = 20
    max_webhooks: int = 10

    @classmethod
    def from_environment(cls) -> Self:
        chosen = {}
        for field in fields(cls):
            if value := os.environ.get(setting(field.name), "").strip():
                if not value.isdecimal() or (int(value) < 1 and field.name != "max_spare_turns"):
                    raise ImproperlyConfigured(f"{setting(field.name)} must be a whole number above 0, not {value!r}.")
                chosen[field.name] = int(value)
        return cls(**chosen)

    def exceeded(self, name: str, what: str) -> LimitExceeded:
        return LimitExceeded(what=what, limit=getattr(self, name), setting=setting(name))

    def enforce(self, name: str, amount: int, what: str) -> None:
        if amount > getattr(self, name):
            raise self.exceeded(name, what)


def setting(name: str) -> str:
    return f"YAOYAO_{name.upper()}"


limits = Limits.from_environment()

"""Settings for metrics."""

from typing import Annotated

from pydantic import BaseModel, Field


class OperationSettings(BaseModel):
    metrics_token: Annotated[str, Field(min_length=16)] | None = Field(
        None,
        repr=False,
        description="The bearer token for /metrics. Without one, only this machine may read it.",
    )
    metrics_report_seconds: float = Field(
        2, gt=0, description="How often a process shares its metrics through the queue's Redis."
    )
    worker_metrics_port: int | None = Field(
        None, ge=1, le=65_535, description="Where a worker serves /healthz, /readyz and /metrics."
    )
    worker_metrics_host: str = Field("127.0.0.1", description="The address for that port.")

"""The arq jobs and cron entries."""

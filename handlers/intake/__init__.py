"""The job `intake:REPO`: turns webhooks into acts, and wakes the jobs that they concern."""

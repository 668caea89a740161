"""The jobs that look for what webhooks did not bring, and follow the trunk."""

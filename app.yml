# The App's manifest. `foureyes serve` registers it with GitHub on first start.
name: Foureyes
description: Puts coding agents to work under separation of duties.
public: false

default_permissions:
  actions: read          # the log of a failed check, which goes back to the Builder
  administration: read   # the required checks of classic branch protection
  checks: write          # its own checks, and reading the required ones
  contents: write        # pushing node branches, and merging
  deployments: read      # the address of a preview
  issues: write          # labels and status comments
  members: read          # teams named as approvers
  merge_queues: read     # reporting its checks to GitHub's merge queue
  metadata: read         # people's permissions, and rulesets
  pull_requests: write
  statuses: write        # reading CI's statuses; a ruleset pins checks only to an App that may write them
  workflows: write       # GitHub refuses a restack over a changed workflow without it

# `installation` and `installation_repositories` always arrive, and must not be named.
default_events:
  - branch_protection_rule
  - check_run
  - check_suite
  - deployment_status
  - issue_comment
  - issues
  - merge_group
  - pull_request
  - pull_request_review
  - pull_request_review_thread
  - push
  - repository
  - repository_ruleset
  - status
  - sub_issues

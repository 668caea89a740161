# This form sets no label. Work starts when a person with write permission has read the issue
# and sets foureyes:build or foureyes:plan.
name: Task for an agent
description: A bounded change for Foureyes to build, test and open as a pull request.
body:
  - type: textarea
    id: task
    attributes:
      label: Task
      description: What should change, and why?
    validations:
      required: true
  - type: textarea
    id: radius
    attributes:
      label: Blast radius
      description: The paths or components that may change, one to a line. Leave it empty to get a plan first.
      placeholder: |
        src/watcher/
        tests/watcher/test_*.py
      render: text
  - type: input
    id: parent
    attributes:
      label: Stacked on
      description: The issue that this one builds on, if any.
      placeholder: "#12"
  - type: input
    id: target
    attributes:
      label: Target
      description: The branch to land on, if not the default one. The policy lists them under `branches`.
      placeholder: release/1.2
  - type: textarea
    id: acceptance
    attributes:
      label: Acceptance
      description: A shell command that passes once the work is done.
      placeholder: pytest -q tests/acceptance/test_rename.py
      render: shell
  - type: textarea
    id: contract
    attributes:
      label: Contract
      description: What issues stacked on this one can rely on. With a contract, they start at once.
  - type: textarea
    id: budget
    attributes:
      label: Budget
      description: Limits below the policy's, one to a line.
      placeholder: "minutes: 10"
      render: text

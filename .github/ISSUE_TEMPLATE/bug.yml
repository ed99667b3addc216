name: Bug
description: kjoin fails, or does something other than its docs say
labels: [bug]
body:
  - type: textarea
    attributes:
      label: What happened
      description: The command, its whole output, and what you expected.
    validations: {required: true}
  - type: textarea
    attributes:
      label: kjoin version and kjoin doctor
      description: The output of both commands.
      render: text
    validations: {required: true}
  - type: textarea
    attributes:
      label: The cluster
      description: The output of `kjoin get config` and `kjoin status`, or else your config file without its secrets. Read any logs before you attach them, since pods may print secrets.
      render: text

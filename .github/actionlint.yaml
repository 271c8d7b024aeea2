self-hosted-runner:
  labels: [census]

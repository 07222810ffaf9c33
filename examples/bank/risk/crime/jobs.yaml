jobs:
  sanctions-list:
    description: Fetch the list that payments are screened against
    schedule: "0 19 * * *"
    retries: 3
    retry_delay: 10m
    run: sh work.sh names

  fraud-scan:
    description: Look for unusual card use
    schedule: "45 2-23/3 * * *"
    run: sh work.sh transactions

source: claims
team: claims
timezone: Europe/London
vars:
  inbox: ~/rota-example/claims    # Data lies outside the release, so its path is absolute.
  lines: [motor, home, travel, pet]
defaults:
  timeout: 1h
  runbook: https://wiki.example.com/claims/batch
environments:
  test: {}
  prod:
    vars: {inbox: /srv/claims/in}
    notify: {to: {env: CLAIMS_ALERTS}}

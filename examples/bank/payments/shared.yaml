calendars:
  target: {holidays: ECB}
locks:
  payment-hub: {units: 2, description: Connections that may book payments}

queues:
  grid: {limit: 6, description: The pricing grid}

defaults: {tags: [customers]}

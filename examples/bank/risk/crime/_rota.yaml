defaults: {tags: [financial-crime, regulatory]}

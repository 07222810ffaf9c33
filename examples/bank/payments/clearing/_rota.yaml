defaults: {tags: [clearing]}

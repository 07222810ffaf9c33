defaults: {tags: [credit-risk]}

defaults: {tags: [reporting], queue: reports}

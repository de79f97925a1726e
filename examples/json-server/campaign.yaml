name: json-server
target: http://127.0.0.1:3000
traces: {node: "http://127.0.0.1:9229"}
budget: {time: 2m, requests: 2000}
requests:
  - get: /posts
    query:
      _limit: 1..1000
      _sort: [id]
      _order: [asc, desc]
      _embed: [comments]
  - get: /posts/{post}
    query: {_embed: [comments]}
  - get: /comments
    query: {postId: 1..1000, _limit: 1..100}
    required: [_limit]
values:
  post: 1..1000

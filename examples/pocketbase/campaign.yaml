# A reader of the blog, using PocketBase's list API with its paging, sorting, filters and expansions.
name: pocketbase
target: ${TARGET}
traces:
  agent: ${AGENT}
database: ${PB_DATABASE:-}
budget:
  time: 5m
timeout: 3s

auth:
  login:
    post: /api/collections/users/auth-with-password
    json:
      identity: u0@example.test
      password: ${PB_PASSWORD}
    save:
      token: $.token
  headers:
    Authorization: "{token}"
  # Without a valid token PocketBase answers 200 and an empty list, so the canary looks for a record.
  canary:
    get: /api/collections/tags/records
    expect: $.items[0]

values:
  field: [title, body, tags.name, comments_via_post.text]
  op: ["=", "~", "?=", "?~"]
  word: [go, cache, word479]

requests:
  - get: /api/collections/posts/records
    query:
      page: 1..200
      perPage: 1..1000
      filter: '{field}{op}"{word}"'
      sort: [-created, -@rowid, title, author.name]
      expand: [author, tags, comments_via_post, author.posts_via_author]
    expect: $.items[0]
    save:
      post: $.items[*].id

  - get: /api/collections/posts/records/{post}
    query:
      expand: [author, tags, comments_via_post]

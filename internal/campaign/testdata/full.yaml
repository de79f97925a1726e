name: blog
target: http://127.0.0.1:8090
traces:
  agent: http://127.0.0.1:7171
  token: ${AGENT_TOKEN}
budget: {time: 1m, requests: 900}
threshold: {ms: 2.5, ratio: 3}
timeout: 3s
settle: 1s
users: 2
rate: 200
search: {population: 20, length: 4, crossover: 0.5, mutation: 0, offspring: 0.25}
tls: {ca: staging.pem}
headers: {X-Tenant: acme}
auth:
  login: {post: /login, json: {user: ann, password: "${PASSWORD}"}, save: {token: $.token}}
  headers: {Authorization: "Bearer {token}"}
  canary: {get: /me, expect: $.id}
reset: ./reset.sh
import: [import.yaml]
allow: ["POST /comments"]
exclude: ["/admin/**"]
requests:
  - get: /posts
    query:
      limit: 1..1000
      sort: [title, -created]
      filter: '{field}~"{word}"'
    required: [limit]
    expect: $.items[0]
    save: {post: "$.items[*].id"}
  - get: /posts/{post}
  - post: /comments
    json: {post: "{post}", text: {$string: 0..5000}, tags: {$array: 0..50, $of: "{word}"}}
  - post: /prefs
    form: {zone: [UTC, Europe/Oslo]}
  - name: feed
    post: /graphql
    graphql: {query: "query($n:Int){posts(first:$n){author{name}}}", variables: {n: 1..500}}
values:
  field: [title, body]
  word: {get: /tags, pick: "$.items[*].name"}

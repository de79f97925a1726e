# The example shop in a container of its own, where its agent needs a token.
name: shop
target: ${TARGET}
traces: {agent: "${AGENT}", token: "${AGENT_TOKEN}"}
budget: {time: 1m, requests: 6000}
auth:
  login:
    post: /login
    json: {user: ann, password: "${SHOP_PASSWORD}"}
    save: {token: $.token}
  headers: {Authorization: "Bearer {token}"}
  canary: {get: /me, expect: $.id}
import: [../examples/shop/openapi.yaml]
allow: ["POST /carts", "POST /carts/**", "POST /reviews"]

# What may be sent to the shop: the ranges and choices that its API allows, and nothing about where it is slow.
name: shop
target: ${TARGET}
traces: {agent: "${AGENT}"}
budget: {time: 40s, requests: 6000}
auth:
  login:
    post: /login
    json: {user: ann, password: "${SHOP_PASSWORD}"}
    save: {token: $.token}
  headers: {Authorization: "Bearer {token}"}
  canary: {get: /me, expect: $.id}
requests:
  - get: /categories
    expect: $.items[0]
  - get: /products
    query:
      category: [all, kitchen, garden, office, lighting, bath, outdoor]
      sort: [featured, price, name, newest, popular, rating, weight]
      max_price: 50..200
      page: 1..5
    expect: $.items[0]
    save: {product: "$.items[*].id"}
  - get: /products/{product}
    query:
      currency: [EUR, USD, GBP]
      units: [metric, imperial]
    expect: $.product.id
  - get: /recommendations
    query: {product: 1..600, count: 1..12}
    expect: $.items[0]
  - get: /search
    query:
      q: {$string: 1..40, $alphabet: abcdefghijklmnopqrstuvwxyz}
    required: [q]
  - get: /bundles
    query: {budget: 50..500, pool: 10..500}
    expect: $.items[0]
  - get: /reviews
    query:
      stars: 1..5
      limit: 1..200
      include: [nothing, product, votes, excerpt]
    expect: $.items[0]
  - post: /reviews
    json: {product: 1..600, stars: 1..5, text: {$string: 0..500}}
  - get: /shipping
    query:
      country: [germany, france, spain, poland, iceland, sweden, switzerland, italy]
      service: [standard, express, freight, pickup]
      kilos: 1..100
    required: [country, service]
  - get: /coupons
    query:
      programme: [welcome, newsletter, birthday, student, airmiles, loyalty, staff, seasonal]
      number: 1..99999
    required: [programme, number]
  - get: /rates
  - get: /reports/sales
    query:
      days: 1..400
      group: [total, month, weekday]
  - get: /reports/export
    query: {rows: 1..6000}
  - post: /carts
    save: {cart: $.id}
  - get: /carts/{cart}
  - post: /carts/{cart}/items
    json: {product: 1..600, quantity: 1..10, gift: {$any: [false, true]}}
  - get: /carts/{cart}/total
  - post: /carts/{cart}/checkout
    json: {payment: {$any: [card, invoice, instalments]}}

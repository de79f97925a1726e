openapi: 3.0.3
info:
  title: Hearth and Yard
  description: A small web store. Amounts in responses are in euro cents.
  version: 1.0.0
servers:
  - url: /
paths:
  /categories:
    get:
      operationId: listCategories
      summary: The categories
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /products:
    get:
      operationId: listProducts
      summary: A page of the catalogue
      parameters:
        - {name: category, in: query, schema: {type: string, enum: [all, kitchen, garden, office, lighting, bath, outdoor], default: all}}
        - {name: sort, in: query, schema: {type: string, enum: [featured, price, name, newest, popular, rating, weight], default: featured}}
        - {name: max_price, in: query, description: In euros, schema: {type: integer, minimum: 50, maximum: 200, default: 200}}
        - {name: page, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 1}}
      responses:
        '200': {$ref: '#/components/responses/Products'}
        default: {$ref: '#/components/responses/Problem'}
  /products/{id}:
    get:
      operationId: showProduct
      summary: One product
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer, minimum: 1, maximum: 600}}
        - {name: currency, in: query, schema: {type: string, enum: [EUR, USD, GBP], default: EUR}}
        - {name: units, in: query, schema: {type: string, enum: [metric, imperial], default: metric}}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /recommendations:
    get:
      operationId: recommend
      summary: Products like a given one
      parameters:
        - {name: product, in: query, schema: {type: integer, minimum: 1, maximum: 600, default: 1}}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 12, default: 4}}
      responses:
        '200': {$ref: '#/components/responses/Products'}
        default: {$ref: '#/components/responses/Problem'}
  /search:
    get:
      operationId: search
      summary: Products by name
      parameters:
        - {name: q, in: query, schema: {type: string, maxLength: 40}, example: kettle}
      responses:
        '200': {$ref: '#/components/responses/Products'}
        default: {$ref: '#/components/responses/Problem'}
  /bundles:
    get:
      operationId: suggestBundle
      summary: Three products that fit a budget
      parameters:
        - {name: budget, in: query, description: In euros, schema: {type: integer, minimum: 50, maximum: 500, default: 100}}
        - {name: pool, in: query, description: Products to consider, schema: {type: integer, minimum: 10, maximum: 500, default: 40}}
      responses:
        '200': {$ref: '#/components/responses/Products'}
        default: {$ref: '#/components/responses/Problem'}
  /reviews:
    get:
      operationId: listReviews
      summary: Reviews with a number of stars
      parameters:
        - {name: stars, in: query, schema: {type: integer, minimum: 1, maximum: 5, default: 5}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 5}}
        - {name: include, in: query, schema: {type: string, enum: [nothing, product, votes, excerpt], default: nothing}}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
    post:
      operationId: submitReview
      summary: Send a review to the moderators
      security: [{token: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [product, stars]
              properties:
                product: {type: integer, minimum: 1, maximum: 600}
                stars: {type: integer, minimum: 1, maximum: 5}
                text: {type: string, maxLength: 500}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /shipping:
    get:
      operationId: quoteShipping
      summary: The price of a delivery
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [germany, france, spain, poland, iceland, sweden, switzerland, italy], default: germany}}
        - {name: service, in: query, schema: {type: string, enum: [standard, express, freight, pickup], default: standard}}
        - {name: kilos, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 1}}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /coupons:
    get:
      operationId: checkCoupon
      summary: What a coupon is worth
      parameters:
        - {name: programme, in: query, schema: {type: string, enum: [welcome, newsletter, birthday, student, airmiles, loyalty, staff, seasonal], default: welcome}}
        - {name: number, in: query, schema: {type: integer, minimum: 1, maximum: 99999, default: 1}}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /rates:
    get:
      operationId: listRates
      summary: What a euro is worth
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /reports/sales:
    get:
      operationId: salesReport
      summary: Revenue of the latest days
      parameters:
        - {name: days, in: query, schema: {type: integer, minimum: 1, maximum: 400, default: 30}}
        - {name: group, in: query, schema: {type: string, enum: [total, month, weekday], default: total}}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /reports/export:
    get:
      operationId: exportSales
      summary: The latest sales
      parameters:
        - {name: rows, in: query, schema: {type: integer, minimum: 1, maximum: 6000, default: 100}}
      responses:
        '200': {$ref: '#/components/responses/Lines'}
        default: {$ref: '#/components/responses/Problem'}
  /login:
    post:
      operationId: login
      summary: Trade a password for a token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, password]
              properties:
                user: {type: string, example: ann}
                password: {type: string, format: password}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /me:
    get:
      operationId: showAccount
      summary: The customer who is logged in
      security: [{token: []}]
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /carts:
    post:
      operationId: createCart
      summary: Start a cart
      security: [{token: []}]
      responses:
        '200': {$ref: '#/components/responses/Cart'}
        default: {$ref: '#/components/responses/Problem'}
  /carts/{id}:
    get:
      operationId: showCart
      summary: What a cart holds
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/Cart'
      responses:
        '200': {$ref: '#/components/responses/Cart'}
        default: {$ref: '#/components/responses/Problem'}
  /carts/{id}/items:
    post:
      operationId: addItem
      summary: Add a line to a cart, which holds 28
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/Cart'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [product, quantity]
              properties:
                product: {type: integer, minimum: 1, maximum: 600}
                quantity: {type: integer, minimum: 1, maximum: 10}
                gift: {type: boolean}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /carts/{id}/total:
    get:
      operationId: priceCart
      summary: A cart's price, with its best offer
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/Cart'
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
  /carts/{id}/checkout:
    post:
      operationId: checkout
      summary: Order a cart at the quoted price
      security: [{token: []}]
      parameters:
        - $ref: '#/components/parameters/Cart'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [payment]
              properties:
                payment: {type: string, enum: [card, invoice, instalments]}
      responses:
        '200': {$ref: '#/components/responses/Object'}
        default: {$ref: '#/components/responses/Problem'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Cart: {name: id, in: path, required: true, description: From POST /carts, schema: {type: integer, minimum: 1}}
  schemas:
    Product:
      type: object
      properties:
        id: {type: integer}
        name: {type: string}
        category: {type: string}
        price: {type: integer}
        grams: {type: integer}
        rating: {type: integer}
        stock: {type: integer}
  responses:
    Object:
      description: The response
      content:
        application/json:
          schema: {type: object}
    Products:
      description: A list of products
      content:
        application/json:
          schema:
            type: object
            properties:
              items: {type: array, items: {$ref: '#/components/schemas/Product'}}
    Cart:
      description: A cart
      content:
        application/json:
          schema: {type: object, properties: {id: {type: integer}}}
    Lines:
      description: One JSON object on each line
      content:
        text/plain:
          schema: {type: string}
    Problem:
      description: Why the request was refused
      content:
        application/json:
          schema: {type: object, properties: {error: {type: string}}}

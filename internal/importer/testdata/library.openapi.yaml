openapi: 3.0.3
info: {title: Library, version: 2024-05-01}
servers:
  - url: https://{region}.library.test/api/{version}
    variables: {region: {default: eu}, version: {default: v2}}
paths:
  /books:
    get:
      summary: Books on the shelves
      parameters:
        - {name: limit, in: query, required: true, schema: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 250}}
        - {name: shelf, in: query, schema: {type: string, enum: [007, 2024-01-31, 1..5]}}
        - {name: ids, in: query, explode: false, schema: {type: array, maxItems: 40, items: {type: integer}}}
        - name: filter
          in: query
          style: deepObject
          schema: {type: object, properties: {isbn: {type: string, pattern: '^[0-9]{13}$'}, lent: {type: boolean}}}
        - {name: action, in: query, schema: {type: string, enum: [list, delete]}}
      responses:
        200:
          description: Books
          content:
            application/json:
              schema: {type: object, properties: {items: {type: array, items: {$ref: '#/components/schemas/Book'}}}}
    post:
      security: [{token: []}]
      requestBody:
        content:
          application/json:
            schema: {$ref: '#/components/schemas/Book'}
      responses:
        201:
          description: The book
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Book'}
  /books/{book-id}:
    parameters:
      - {name: book-id, in: path, required: true, schema: {type: string}}
    get:
      responses: {200: {description: The book}}
    delete:
      responses: {204: {description: Gone}}
  /shelves/{number}:
    put:
      parameters:
        - {name: number, in: path, required: true, schema: {type: integer, minimum: 1, maximum: 9}}
      responses: {204: {description: Sorted}}
  /loans:
    get:
      parameters:
        - $ref: '#/components/parameters/Missing'
      responses: {200: {description: Loans}}
  /logout:
    get:
      responses: {204: {description: Out}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Book:
      allOf:
        - properties: {id: {type: string, readOnly: true}}
        - required: [title]
          properties:
            title: {type: string, maxLength: 5000, example: "${HOME} and {away}"}
            price: {type: number, minimum: 0.5, maximum: 99.5}
            sequel: {$ref: '#/components/schemas/Book'}

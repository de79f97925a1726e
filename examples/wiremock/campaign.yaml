# Orders of any size, against stubs that match on the body.
name: wiremock
target: ${TARGET}
traces:
  jvm: ${PID}
budget:
  time: 3m

values:
  item: 0..9999

requests:
  - post: /orders
    query:
      channel: [web, app, phone]
    json:
      items: {$array: 0..3000, $of: "{item}"}
      note: {$string: 0..200}

  - get: /__admin/mappings
    query:
      limit: 1..200
      offset: 0..200

# A reader of one table, as a page and as JSON.
name: datasette
target: ${TARGET}
traces:
  python: ${PID}
budget:
  time: 2m

values:
  row: 1..5000

requests:
  - get: /d/t
    query:
      _size: 1..1000
      _sort: [id, a, b]
      id__gt: 0..4000

  - get: /d/t.json
    query:
      _size: 1..1000
      _shape: [arrays, objects]

  - get: /d/t/{row}

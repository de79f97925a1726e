#!/bin/sh
BASE=https://library.test/api
curl -sG "$BASE/books" --data-urlencode 'q=war & peace' -d limit=20 -u ann:SECRET-pass-1 | jq .
curl "$BASE/books/$BOOK_ID" -o book.json
curl -X PATCH "$BASE/me" \
  -H 'Content-Type: application/json' \
  --data-raw $'{"motto": "it\'s $HOME, ${HOME}", "filter": {"$gt": 3}, "new_password": "SECRET-pass-2"}'
curl -F image=@cover.png -F note= "$BASE/covers"
curl "$BASE/import" -H 'Content-Type: text/xml' -d '<job><password>SECRET-pass-3</password><cost>$5 {each}</cost></job>'
curl 'https://library.test/api/broken

package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"

	"example.test/app/store"
)

var db = sql.OpenDB(store.Driver{})

func queries(_ http.ResponseWriter, n int) {
	for i := range n {
		lookup(i)
	}
	tx := must(db.Begin())
	insert := must(tx.Prepare("INSERT INTO log VALUES (?, 'a'), (?, 'b')"))
	must(insert.Exec(1, 2))
	must(insert.Exec(3, 4))
	must(tx.Exec("DELETE FROM log -- secret"))
	must(0, tx.Commit())
	all := must(db.Prepare("SELECT slowly"))
	defer all.Close()
	for rows := must(all.Query()); rows.Next(); {
	}
}

func lookup(id int) {
	query := fmt.Sprintf("SELECT n FROM t WHERE id = %d AND key = 'secret'", id)
	must(0, db.QueryRowContext(context.Background(), query).Scan(&id))
}

func stuck(http.ResponseWriter, int) {
	sum(4)
	must(db.Exec("LOCK t"))
}

func release(_ http.ResponseWriter, n int) {
	if n == 0 {
		store.Unlock <- true
	}
	spinning.Store(false)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

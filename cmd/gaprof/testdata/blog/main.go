// Command blog has one statement that lacks an index, and one route whose time goes to a library.
package main

import (
	"database/sql"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/text/secure/precis"
)

var db *sql.DB

func comments(w http.ResponseWriter, r *http.Request) {
	statement := "SELECT max(id) FROM comments WHERE id = 7 AND author <> $1"
	if r.FormValue("by") == "author" {
		statement = "SELECT max(id + 0) FROM comments WHERE author = $1"
	}
	var id int
	if err := db.QueryRow(statement, "private"+strconv.Itoa(4711)).Scan(&id); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
	fmt.Fprintln(w, "ok")
}

var nicknames = strings.Repeat("Ｊo\u0308rg ", 50_000)

func nickname(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("form") == "canonical" {
		_, _ = precis.Nickname.String(nicknames)
	}
	fmt.Fprintln(w, "ok")
}

func main() {
	address, database := flag.String("addr", "", "where to listen"), flag.String("database", "", "the URL of a Postgres")
	flag.Parse()
	var err error
	if db, err = sql.Open("pgx", *database); err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("/comments", comments)
	http.HandleFunc("/nickname", nickname)
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}

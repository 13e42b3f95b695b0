// Embedded follows a log of requests in JSON Lines, and prints the pages whose errors reach three.
//
//	go run ./examples/embedded requests.jsonl
//	echo '{"page": "/pay", "status": 500}' >> requests.jsonl
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/streamsql/streamsql"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embedded FILE")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := watch(ctx, os.Args[1], os.Stdout)
	interrupted := ctx.Err() != nil
	if stop(); !interrupted {
		log.Fatal(err)
	}
}

func watch(ctx context.Context, path string, out io.Writer) error {
	db, err := streamsql.Open(ctx, streamsql.Options{})
	if err != nil {
		return err
	}
	defer db.Close()

	_, err = db.Exec(ctx, `
		CREATE STREAM requests (page TEXT, status INT)
		  WITH (connector = 'file', path = '`+strings.ReplaceAll(path, "'", "''")+`', format = 'json', follow = true);
		CREATE VIEW failing AS
		  SELECT page FROM requests WHERE status >= 500 GROUP BY page HAVING count(*) >= 3`)
	if err != nil {
		return err
	}
	sub, err := db.Subscribe(ctx, `SELECT page FROM failing`)
	if err != nil {
		return err
	}
	defer sub.Close()
	for {
		changes, err := sub.Next(ctx)
		if err != nil {
			return err
		}
		for changes.Inserted.Next() {
			var page string
			if err := changes.Inserted.Scan(&page); err != nil {
				return err
			}
			fmt.Fprintf(out, "%q is failing\n", page)
		}
	}
}

\d
\dt
\dt shop.*
\dv
\di *.ord*
\d clicks
\d+ clicks
\d+ per_minute
\d archive
\d shop.*
\dn+
\df+
\du
\l
\sv per_minute
\sf with_tax
SET search_path = shop;
\d
SELECT price, notes FROM orders \gdesc

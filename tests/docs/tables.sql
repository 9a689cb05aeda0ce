-- The tables that examples name. Each becomes data/NAME.parquet.
create table orders as
select
    range + 1 as order_id,
    range % 20 as customer_id,
    'buyer' || range || '@example.com' as email,
    ['open', 'paid'][1 + range % 2] as status,
    ['EU', 'US', 'APAC', 'LATAM'][1 + range % 4] as region,
    ['DE', 'US'][1 + range % 2] as country,
    cast(40 + range % 21 as double) as amount,
    6 * (1 + range % 3) as quantity,
    nullif(range, 1) as invoice_id,
    current_date - 1 - cast(range % 30 as int) as created_at,
    current_date as shipped_at,
    '' as note
from range(120);

create table fct_orders as select * exclude (amount), amount as total, false as is_deleted from orders;
create table invoices as select invoice_id, order_id, amount from orders;
create table raw_sales as select true as sold from range(1000000);
create table extracted_sales as select order_id as sale_id, now() - interval 1 hour as sold_at from orders;
create table sales as select region, amount, 10 as cost, 9 as discount from orders;

create table wide_pings as
select created_at, 'SaaS' as delivery_type, quantity as issues_all_time, -1 as ci_builds_all_time from orders;

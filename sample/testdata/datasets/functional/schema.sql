create table functional.birds (id int, name string, wingspan_cm int);
create table functional.squares (n int, square int);

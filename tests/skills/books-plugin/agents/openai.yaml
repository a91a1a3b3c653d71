interface:
  display_name: Books

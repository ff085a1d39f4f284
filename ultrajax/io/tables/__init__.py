"""Tables as people and spreadsheets save and open them."""

"""What a place is: its position, local time, opening hours, kind and fields."""

"""The words that give a category its kind. `ml.places.kinds` holds the grammar that reads them.

An underscore joins a phrase. Case, accents, plurals and spacing do not matter, so `night_club` covers "Nightclubs".
Where a kind is a matter of taste, it follows the top level under which most publishers file the category.
"""

# What a category that ends in one of these is. The longest phrase wins: `car_park` over `park`.
HEADS = {
    "food": """
        restaurant restaurante ristorante eatery diner dining bistro brasserie trattoria osteria taverna cantina
        canteen cafeteria buffet grill steak_house chop_house smoke_house rotisserie pizzeria taqueria creperie
        churrascaria churreria friterie poutinerie gelateria izakaya bakery boulangerie patisserie pasticceria deli
        delicatessen deli_and_bodega gastropub dhaba warung hawker street_vendor food_court food_truck food_hall
        food cuisine meal lunch dinner breakfast brunch supper snack takeaway takeout meal_delivery drive_thru
        eat_and_drink dining_and_drinking food_and_drink small_plate gluten_free vegan vegetarian halal kosher
        pizza pasta burger hamburger sandwich cheesesteak hot_dog wing chicken steak bbq barbecue barbeque seafood
        oyster lobster crab sushi sashimi ramen udon soba noodle pho dumpling dim_sum hot_pot curry tempura
        teppanyaki yakitori yakiniku tonkatsu donburi okonomiyaki takoyaki bento poke taco burrito empanada arepa
        tapas pintxo kebab doner gyro shawarma falafel kofte borek pide salad soup wrap fondue schnitzel currywurst
        poutine fries fish_and_chips fish_n_chips chip_shop mac_and_cheese bagel donut doughnut pretzel waffle crepe
        pancake churro dessert cake cupcake pie pastry macaron cookie ice_cream gelato yogurt yoghurt shaved_ice
        shaved_snow acai acai_bowl sugar_shack supper_club confectionery ice_cream_store
    """,
    "drink": """
        cafe caffe coffee espresso coffee_shop coffee_house roastery coffee_roaster tea tea_room tea_house boba
        kombucha juice smoothie milkshake drink bar pub public_house tavern saloon lounge speakeasy cocktail
        brewery microbrewery brewpub brew_house tap_room tap_house ale_house beer_garden biergarten beer_hall
        winery wine_cellar tasting_room distillery cidery meadery hookah shisha nightlife club night_club dance_club
        vineyard disco discotheque strip_club salsa_club gay_club beach_club dance_hall bar_crawl pub_crawl club_crawl
    """,
    "culture": """
        museum gallery art artwork exhibit exhibition culture cultural heritage entertainment planetarium observatory
        aquarium zoo cinema movie theater theatre amphitheater amphitheatre playhouse opera ballet concert music
        orchestra symphony choir musician musical_band marching_band jazz blues rock_club comedy cabaret circus
        performance theatrical_production karaoke karaoke_box festival fair fairground carnival parade rodeo
        stadium arena ballpark casino bingo pachinko arcade amusement amusement_park theme_park water_park
        escape_room escape_game haunted_house laser_tag virtual_reality internet_cafe gaming_cafe vr_cafe gaming
        pool_hall billiard snooker attraction attraction_and_activity sight sightseeing tour tour_agency
        tour_provider tour_operator landmark monument memorial statue sculpture mural castle palace fort fortress
        citadel ruin historic historical archaeological battlefield protected_site city_gate fame_hall science_center
        visitor_center visitor_centre paint_and_sip multiplex
    """,
    "outdoors": """
        park garden arboretum playground play_area plaza square piazza promenade boardwalk esplanade pedestrian
        outdoor great_outdoors outdoors_and_recreation landmarks_and_outdoors nature natural natural_feature reserve
        preserve wildlife wildlife_sanctuary wildlife_refuge conservation_area recreation_area forest wood woodland
        meadow field heath wetland marsh desert dune beach bay coast cape cliff island islet lake pond lagoon
        reservoir river stream creek canal dam waterfall waterfront spring geyser glacier mountain hill peak ridge
        volcano valley canyon gorge cave cave_entrance tree geography geologic_formation trail trailhead path hiking
        lookout overlook viewpoint scenic observation_deck roof_deck picnic picnic_table picnic_shelter bathing
        dog_run campground camp_site camping harbor harbour marina pier quay bridge lighthouse windmill fountain
        farm ranch orchard pumpkin_patch stable neighborhood neighbourhood village town city surf_spot
        dive_spot fishing_spot climbing_spot
    """,
    "shop": """
        shop store shopping retail retailer mall market marketplace bazaar supermarket hypermarket superstore
        minimart mart grocery grocer greengrocer bodega convenience kiosk newsstand newsagent boutique outlet
        showroom emporium dealer dealership dispensary pharmacy drugstore chemist butcher fishmonger florist
        jeweler jeweller chocolatier optician tobacconist bookseller pawnbroker off_licence duty_free
        shopping_plaza shopping_passage shopping_arcade garden_center garden_centre home_center home_and_garden
        plant_nursery nursery_and_gardening kitchen_and_bath food_and_drink_shop food_shop drink_shop
        supply goods accessory equipment gear part merchandise fashion apparel clothing clothes wear menswear
        womenswear sportswear swimwear footwear eyewear lingerie shoe hat bag luggage jewelry jewellery watch
        sunglasses bridal cosmetic perfume perfumery furniture decor houseware tableware linen mattress rug carpet
        appliance electronics computer mobile_phone hardware doityourself book magazine comic stationery toy game
        video vinyl record musical_instrument music_and_video music_and_dvd gift souvenir flower antique thrift
        vintage consignment second_hand craft fabric bike bicycle gun ammo tobacco vape e_cigarette liquor alcohol
        beverage wine beer spirit cheese meat fruit vegetable veggie produce herb spice candy chocolate vitamin
        supplement health_food specialty_food frozen_food imported_food pet_food organic_food firework
        furniture_and_home garden_and_home kitchen_and_home
    """,
    "sport": """
        sport athletic fitness gym gymnasium active_life recreation leisure exercise workout crossfit boot_camp
        yoga pilates barre aerobics cardio tai_chi qi_gong gymnastics dance cycle_studio spin_studio cycling
        running martial_art dojo karate judo taekwondo jiu_jitsu muay_thai boxing kickboxing wrestling fencing
        self_defense soccer football futsal rugby cricket baseball softball basketball volleyball handball hockey
        lacrosse tennis squash badminton racquetball racquet padel pickleball golf bowling bocce curling archery
        shooting paintball airsoft axe_throwing climbing bouldering skating skate_park skateboarding ski skiing
        snowboard snowboarding ski_resort ski_lodge ski_trail ski_lift chairlift swim swimming pool aquatic diving
        scuba snorkeling surfing sailing rowing rafting kayaking canoeing paddleboarding kiteboarding windsurfing
        fishing hunting equestrian horse_riding horseback_riding skydiving paragliding gliding karting go_kart
        racing race_track racecourse raceway speedway velodrome track pitch rink batting_cage driving_range
        gun_range trampoline_park personal_trainer fitness_trainer health_club country_club league sport_team
        playing_field fitness_station recreation_center
    """,
    "transport": """
        transport transportation transit travel station terminal platform stop halt interchange airport aerodrome
        airfield heliport helipad airline plane airport_gate airport_lounge travel_lounge baggage_claim train rail
        railway railroad subway metro tram tramway funicular cable_car bus bus_line shuttle taxi cab
        limo limousine pedicab ferry boat cruise cruise_ship port dock parking parking_garage car_park park_and_ride
        road street highway motorway intersection tunnel toll toll_booth toll_plaza border_crossing rest_area
        fuel petrol gas_station_and_garage charging moving_target taxi_rank car_rental rental_car car_hire
        car_sharing ride_sharing bike_rental bicycle_rental bike_share bike_sharing boat_rental truck_rental
        scooter_rental motorcycle_rental rv_rental travel_agent travel_agency baggage_locker
    """,
    "lodging": """
        lodging accommodation hotel motel hostel inn resort lodge ryokan pension guest_house bed_and_breakfast
        b_and_b bnb cabin cottage chalet villa alpine_hut mountain_hut wilderness_hut homestay farmstay agriturismo
        boarding_house aparthotel service_apartment serviced_apartment holiday_apartment holiday_home vacation_home
        rental_home vacation_rental holiday_rental holiday_park rv_park caravan_site guest_room hotel_pool
        guest_ranch
    """,
    "work": """
        office workplace headquarters corporate coworking co_working startup start_up business_center business_park
        office_park industrial_estate industrial_park conference_room meeting_room factory warehouse
        distribution_center school preschool kindergarten college university academy campus faculty academic
        education educational institute seminary classroom lecture_hall student_center student_union tutor tutoring
        test_preparation
    """,
    "home": """
        home house dwelling residence residential housing apartment condo condominium flat penthouse duplex
        bungalow townhome town_house row_house terraced_house detached detached_house semidetached_house
        private_house family_house farm_house houseboat fraternity_house sorority_house frat_house halfway_house
        dorm dormitory student_accommodation trailer_park mobile_home_park static_caravan assisted_living
        assisted_living_center senior_living independent_living retirement_community retirement_village
        gated_community housing_cooperative housing_estate council_estate home_and_private
    """,
    # An unknown ending is `other` anyway. These overrule a shorter ending, or speak for one in GENERIC_HEADS.
    "other": """
        service repair maintenance installation cleaning contractor consultant insurance management rental
        funeral_home model_home display_home smart_home pet_home real_estate
        barber barber_shop salon beauty spa massage tattoo piercing nail_bar brow_bar blow_dry_bar tanning
        body_shop machine_shop print_shop copy_shop auto_shop automotive_shop repair_shop betting_shop workshop
        doctor dentist dental physician medical medicine health hospital clinic therapy veterinarian veterinary
        post government police fire ranger tax registry ticket box_office law lawyer political_party
        radio television tv power weather pumping polling recycling oil_change inspection
        church temple mosque synagogue shrine religious worship social community library bank
        industrial_equipment medical_equipment farm_equipment heavy_equipment water_supply power_supply
        business_equipment_and_supply manufacturing_and_supply oil_field solar_farm wind_farm fish_farm
        club_house body_art drinking_fountain masonic_lodge hairdresser laundry funeral_director home_development
    """,
}

# Endings that say little, so the words before them decide: a salad bar is food and a wine bar is not.
# Each row: the endings, the kinds that the words before may give, and the kind when they give none of those.
GENERIC_HEADS = (
    ("shop", "food drink", "shop"),
    ("bar", "food", "drink"),
    ("joint kitchen shack", "drink", "food"),
    ("place spot stand stall booth parlor parlour", "food drink culture outdoors shop sport transport", "other"),
    ("cart hut", "food drink", "other"),
    ("lot entrance", "transport", "other"),
    ("house room", "food drink culture", "other"),
    ("hall", "food drink culture shop sport work home", "other"),
    ("center centre venue space location", "food drink culture outdoors shop sport transport work", "other"),
    ("area site zone district", "food culture outdoors shop sport transport work home", "other"),
    ("building complex block tower facility", "culture outdoors shop sport transport lodging work home", "other"),
    ("development community unit", "home", "other"),
    ("club studio", "food drink culture sport", "other"),
    ("court course range alley ground camp team coach activity", "culture outdoors sport", "other"),
    ("field", "sport", "outdoors"),
    ("school class lesson instruction instructor", "sport", "work"),
    ("office", "other", "work"),
    ("station", "other", "transport"),
    ("service agency company", "transport", "other"),
)

# Food only when nothing follows: "Italian", but not "Italian Consulate" or "Irish Bar".
CUISINES = """
    afghan african american andalusian arab arabian argentine argentinian armenian asian australian austrian
    bangladeshi basque bavarian belgian bolivian brazilian british bulgarian burmese cajun cambodian canadian
    cantonese caribbean catalan chilean chinese colombian creole croatian cuban czech danish dominican dutch
    ecuadorian egyptian english eritrean ethiopian european filipino french fusion georgian german greek
    guamanian haitian hainan hakka hawaiian himalayan honduran hunan hungarian iberian indian indonesian
    international iranian irish israeli italian jamaican japanese korean kurdish laotian latin lebanese malaysian
    mediterranean mexican middle_eastern mongolian moroccan nepalese nicaraguan nigerian norwegian oriental
    pakistani persian peruvian polish polynesian portuguese puerto_rican romanian russian salvadoran sardinian
    scandinavian scottish senegalese serbian shanghainese sichuan sicilian singaporean slovakian somali southern
    spanish sri_lankan swedish swiss syrian szechuan taiwanese tex_mex thai tibetan trinidadian turkish tuscan
    ukrainian uzbek venezuelan vietnamese yemeni
"""

# First words that overrule the ending: a college's gym is not open to the public.
# Each row: the words, and the kinds that such a category may have, of which the first is the default.
OPENINGS = (
    ("college university campus corporate", "work home"),
    ("b2b", "other"),
)

# The top level of a path, or the key of an OpenStreetMap tag, in rows like those of OPENINGS.
TOP_LEVELS = (
    ("dining_and_drinking eat_and_drink food_and_drink cuisine", "food drink"),
    ("nightlife nightlife_spot", "drink"),
    ("arts_and_entertainment", "culture drink"),
    ("historic", "culture"),
    ("landmarks_and_outdoors", "outdoors culture"),
    ("natural waterway", "outdoors"),
    ("retail shopping", "shop"),
    ("shop", "shop food other"),
    ("sports_and_recreation sport", "sport"),
    ("travel_and_transportation travel_and_transport", "transport lodging"),
    ("highway railway aeroway aerialway public_transport", "transport"),
    ("accommodation lodging", "lodging"),
    ("office", "work"),
    ("business_and_professional_services", "other work"),
    ("community_and_government", "other work home"),
    ("health_and_medicine healthcare", "other home"),
    ("craft", "other drink"),
)

# OpenStreetMap's tags whose value alone means something else.
TAGS = {
    "tourism=apartment": "lodging",
    "building=terrace": "home",
    "building=farm": "home",
    "building=commercial": "work",
    "building=industrial": "work",
}

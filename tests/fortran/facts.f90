! Compares the module's constants and types with C's, in the order of list_facts.cmake.
module facts
   use, intrinsic :: iso_c_binding
   use checks
   use coulomb, only: coulomb_view
   implicit none
   private
   public :: compare, compare_type, compare_member, kind_of

   integer, parameter :: WHOLE = 1, FLOATING = 2, TEXT = 3, ADDRESS = 4, VIEW = 5
   integer(c_int) :: next = 0

   interface
      real(c_double) function header_fact(index) bind(c)
         import
         integer(c_int), value :: index
      end function
   end interface

contains

   subroutine compare(name, value)
      character(*), intent(in) :: name
      real(c_double), intent(in) :: value
      call expect_near(name, [value], [header_fact(next)], 0d0)
      next = next + 1
   end subroutine

   subroutine compare_type(name, words)
      character(*), intent(in) :: name
      integer(c_int64_t), intent(in) :: words(:)
      call compare("the size of "//name, 8d0*size(words))
      call expect(name//" starts as its size, if it has one, and zeros", &
                  words(1) == merge(0, 8*size(words), name == "coulomb_view") .and. &
                  all(words(2:) == 0))
   end subroutine

   subroutine compare_member(name, kind, bytes, place, start)
      character(*), intent(in) :: name
      integer, intent(in) :: kind, bytes
      type(c_ptr), intent(in) :: place, start
      call compare("the kind of "//name, dble(kind))
      call compare("the size of "//name, dble(bytes))
      call compare("the offset of "//name, &
                   dble(transfer(place, 0_c_intptr_t) - transfer(start, 0_c_intptr_t)))
   end subroutine

   integer function kind_of(values)
      class(*), intent(in) :: values(:)
      kind_of = merge(VIEW, ADDRESS, storage_size(values) == storage_size(coulomb_view()))
      select type (values)
      type is (integer(c_int32_t))
         kind_of = WHOLE
      type is (integer(c_int64_t))
         kind_of = WHOLE
      type is (real(c_double))
         kind_of = FLOATING
      type is (character(*))
         kind_of = TEXT
      end select
   end function
end module
